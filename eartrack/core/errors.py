"""Errors that a user can act on. Each message is one line that names the cause."""


class EartrackError(Exception):
    """The base of every error that eartrack raises on purpose."""


class SourceError(EartrackError):
    """A video, picture or camera is missing or can't be read."""


class DamagedVideoError(SourceError):
    """Part of a video could not be decoded. Raised after every frame that could."""


class OutputError(EartrackError):
    """A result can't be written where it was asked for."""


class ModelError(EartrackError):
    """A model file or checkpoint is missing, damaged or not eartrack's."""


class ResultsError(EartrackError):
    """A saved CSV can't be read, or is not of the video that it was opened with."""


class DatasetError(EartrackError):
    """A folder of labelled photos can't be used."""


class DeviceError(EartrackError):
    """The GPU ran out of memory."""


class SettingsError(EartrackError, ValueError):
    """A setting is out of range, or names a device that this machine lacks."""
