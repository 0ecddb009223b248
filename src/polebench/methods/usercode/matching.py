"""Whether the code that a user gives now is the code that a row was trained from."""

from polebench.methods.usercode.loading import FileCode, UserCode
from polebench.methods.usercode.sources import Sources, digest, fingerprint


def is_same_code(code: UserCode, recorded: str, kept: Sources) -> bool:
    """Compare code with a row's recorded digest, and with the source that its folder keeps.

    Format 1 recorded the digest of the very bytes. A class that is named as `file.py:Name` at one
    time and imported at another has two digests, so then the files alone are compared.
    """
    if recorded in (code.fingerprint, digest(code.sources)):
        return True
    files, kept_files = _python_files(code.sources), _python_files(kept)
    one_was_a_file = isinstance(code, FileCode) or kept_files == kept
    return bool(one_was_a_file and files) and fingerprint(files) == fingerprint(kept_files)


def _python_files(sources: Sources) -> Sources:
    return {name: content for name, content in sources.items() if name.endswith(".py")}
