import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode


class TextFile(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def kept(snapshot):
    """Compares text with a kept file. `pytest tests/snapshots --snapshot-update` rewrites those files."""
    return snapshot.use_extension(TextFile)
