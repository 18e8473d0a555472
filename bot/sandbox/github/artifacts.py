"""An artifact, and what actions/upload-artifact logs about it."""

import io
import zipfile
from collections.abc import Mapping


class Artifact:
    def __init__(self, id: int, name: str, files: Mapping[str, str | bytes] | bytes) -> None:
        self.id, self.name, self.expired = id, name, False
        self.is_zip = not isinstance(files, bytes)  # `archive: false` uploads one file as it is
        self.content = files if isinstance(files, bytes) else zipped(files)

    @property
    def log(self) -> str:
        return (
            f"\n##[group]Run actions/upload-artifact@v7\nwith:\n  name: {self.name}\n##[endgroup]\n"
            "Finalizing artifact upload\n"
            f"Artifact {self.name}{'.zip' * self.is_zip} successfully finalized. Artifact ID {self.id}\n"
            f"Artifact {self.name} has been successfully uploaded! Final size is {len(self.content)} bytes. "
            f"Artifact ID is {self.id}\n"
        )


def zipped(files: Mapping[str, str | bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return content.getvalue()
