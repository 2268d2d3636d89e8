"""Bytes to text, in the encodings that Chinese Windows and Excel save."""

import charset_normalizer

# Left to choose among all encodings, the detector reads short Chinese files as Korean. The order
# matters too: UTF-8 is often valid GB18030 as well (`¥` is `楼`), and seldom the other way round.
ENCODINGS = ["utf_8", "utf_16", "gb18030"]


def decoded(data: bytes) -> str | None:
    """None if it is not text."""
    # Rows of codes and numbers look like noise to the detector, so no degree of it disqualifies.
    matches = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=10)
    match = min(matches, key=lambda found: ENCODINGS.index(found.encoding), default=None)
    return None if match is None or "\0" in str(match) else str(match)
