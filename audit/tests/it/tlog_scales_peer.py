"""Puts tlog-scales, which shares no code with Kumiki, to work on the text on stdin.

verify VKEY...   check a tlog-proof's path, and a signature by each key
cosign NAME      cosign a checkpoint with a new ML-DSA-44 key; print the key and the line
"""

import base64
import hashlib
import sys

from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PrivateKey
from tlog_scales.signing import MLDSA44CosignatureSigner, Vkey, VkeySet
from tlog_scales.tlog import Checkpoint, InclusionProof

command, *args = sys.argv[1:]
text = sys.stdin.buffer.read().decode()
if command == "verify":
    head, note = text.split("\n\n", 1)
    _, extra, index, *hashes = head.split("\n")
    checkpoint = Checkpoint.from_text(note)
    verified = VkeySet(*map(Vkey.from_string, args)).verify(checkpoint.signatures, checkpoint)
    assert len(verified) == len(args), "a signature is missing or wrong"
    leaf = hashlib.sha256(b"\0" + base64.b64decode(extra.removeprefix("extra "))).digest()
    path = [base64.b64decode(line) for line in hashes]
    InclusionProof(int(index.removeprefix("index ")), checkpoint.size, path).check(leaf, checkpoint.root_hash)
else:
    signer = MLDSA44CosignatureSigner(args[0], MLDSA44PrivateKey.generate())
    print(signer.vkey.serialize())
    print(signer.sign(Checkpoint.from_text(text)).serialize())
