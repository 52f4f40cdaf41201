"""What Word and Excel files share: each is a ZIP archive, which we mark as ours until someone saves it."""

import hashlib
import io
import zipfile

_EARLIEST_ZIP_DATE = (1980, 1, 1, 0, 0, 0)


def marked(content: bytes) -> bytes:
    """The archive with fixed dates, so that one audit always gives the same bytes, and with our mark."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(
                zipfile.ZipInfo(name, _EARLIEST_ZIP_DATE), source.read(name), zipfile.ZIP_DEFLATED
            )
        archive.comment = _mark(archive)
    return out.getvalue()


def is_as_written(main_part: str, content: bytes) -> bool:
    """Whether the file is ours and unchanged. One that has a committee's answers in it is their work.

    `main_part` is the member of the archive that tells one format from the other.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return main_part in archive.namelist() and archive.comment == _mark(archive)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _mark(archive: zipfile.ZipFile) -> bytes:
    checksums = " ".join(f"{each.filename}:{each.CRC}" for each in archive.infolist())
    return b"reportgen " + hashlib.sha256(checksums.encode()).hexdigest()[:16].encode()
