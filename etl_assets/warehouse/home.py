"""ETL_HOME, which holds personal data and is therefore its owner's alone."""

import os
import stat
from pathlib import Path


def make_private_home(home: Path) -> None:
    """Also closes a folder that was made by hand, unless it is a common one such as /tmp."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = home.stat()
    if found.st_mode & 0o077 and found.st_uid == os.geteuid() and not found.st_mode & stat.S_ISVTX:
        home.chmod(0o700)
