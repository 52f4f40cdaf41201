"""Makes a finished PDF quicker to write, and quicker to read back for its seal."""

import pydyf


class _Finished(pydyf.Object):  # type: ignore[misc]
    """An object whose bytes are made once. pydyf asks for them again, for the file's identifier."""

    def __init__(self, source: pydyf.Object) -> None:
        super().__init__()
        self.number = source.number
        self._bytes: bytes = source.data
        self._is_tag = isinstance(source, pydyf.Dictionary) and source.get("Type") == "/StructElem"

    @property
    def data(self) -> bytes:
        """The object as the file holds it."""
        return self._bytes

    @property
    def compressible(self) -> bool:
        """Only the tags for screen readers, which are most of the objects, are packed into one stream.

        pypdf parses all of that stream to reach any one object in it, and the seal needs no tag.
        """
        return self._is_tag


def prepare_for_writing(pdf: pydyf.PDF) -> None:
    """A later change to one of the PDF's objects has no effect."""
    pdf.objects[1:] = map(_Finished, pdf.objects[1:])  # The first is the head of the list of free objects.
