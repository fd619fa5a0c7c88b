"""The errors that cmsdk raises. Each message gives the cause, the values and the remedy."""


class CmsdkError(Exception):
    """Base class of every cmsdk error. The command line prints it without a traceback."""


class SettingError(CmsdkError, ValueError):
    """A parameter, option or configuration value is not allowed."""


class DataError(CmsdkError, ValueError):
    """The samples or labels cannot be used for what was asked."""


class MissingInfoError(DataError):
    """A sample rate, speed, unit or bearing is needed and was not given."""


class ReadError(CmsdkError):
    """A file is absent, damaged, ambiguous or of an unknown format."""


class SensorError(CmsdkError):
    """A device cannot be reached or has stopped delivering."""


class NotFittedError(CmsdkError):
    """A monitor that needs training was used before `fit`."""


class ModelFileError(CmsdkError):
    """A monitor cannot be saved to a file or loaded from one."""


class PluginError(CmsdkError):
    """A plugin is missing, fails to load or breaks its contract."""
