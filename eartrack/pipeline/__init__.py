"""The threads that take frames from a source through the detector and the tracker."""
