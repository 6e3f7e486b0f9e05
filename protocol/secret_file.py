"""Read a file that holds a password, a key or a URL."""

from pathlib import Path

from protocol.errors import InputError


def read_secret(file: Path, setting: str) -> str:
    """Its text without the last line end. No message repeats the path, which may be the secret itself, mistyped."""
    try:
        text = file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise InputError(f"{setting}: {error.strerror}. It must name the file that holds the secret.") from None
    except UnicodeDecodeError:
        raise InputError(f"{setting}: that file is not UTF-8 text. Save it as UTF-8.") from None
    if not text.strip():
        raise InputError(f"{setting}: that file is empty.")
    return text
