"""What recordings hold: whether they were read rightly, and which of them are copies."""

from .._pickling import publish
from ._copies import copies_as_json, describe_copies, find_copies, find_originals, survey
from ._findings import check_recordings
from ._fingerprints import (
    NO_FINGERPRINT,
    Fingerprint,
    copy_evidence,
    fingerprint_of_checksums,
    fingerprints,
    fresh_share,
    is_copy,
)
from ._inspect import Inspection, inspect_recordings
from ._signals import moves_like_an_eye, with_loss_marked

publish(__name__)
