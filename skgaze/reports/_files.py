"""The writer of files, which is in ``skgaze._files``."""

from .._files import Content, check_writable, write_files

__all__ = ["Content", "check_writable", "write_files"]
