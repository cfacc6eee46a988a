"""Files that ship with eartrack; installed as the package `eartrack_assets`."""
