"""The operating system's refusals, in plain words."""

import errno


def os_error_text(error: OSError) -> str:
    cure = " Make room, then repeat the command." if error.errno == errno.ENOSPC else ""
    if isinstance(error, PermissionError):
        cure = " If another program has it open, close it there and repeat the command."
    place = f": {error.filename}" if error.filename else ""
    return f"{error.strerror or error}{place}.{cure}"
