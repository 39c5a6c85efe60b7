"""Fast broadcast binary ops. Importing this package registers them as `torch.ops.lanewise.*`."""

from importlib.metadata import version as _version

from lanewise import _library as _library

__version__ = _version("lanewise")
