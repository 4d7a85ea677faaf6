"""Keys, and policies that say whom to trust."""

from typing import Self, TypeAlias

from kumiki import _native
from kumiki._json import StrPath


class VerifierKey:
    """A named public key. `str` gives its text, `name+id+key`, and the constructor reads that text."""

    def __init__(self, text: str | bytes) -> None:
        self._native = _native.VerifierKey(text)

    @property
    def name(self) -> str:
        """The key's name."""
        return self._native.name()

    def to_pem(self) -> str:
        """The key as a PEM `PUBLIC KEY`, for `cosign` and `openssl`."""
        return self._native.to_pem()

    def __str__(self) -> str:
        return self._native.text()

    def __repr__(self) -> str:
        return f"VerifierKey({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VerifierKey) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (str(self),)


class SignerKey:
    """A secret Ed25519 key. It is never printed, and cannot be pickled.

    Args:
        text: The content of a key file, for example from a store of secrets.
    """

    def __init__(self, text: str | bytes) -> None:
        self._native = _native.SignerKey.parse(text)

    @classmethod
    def generate(cls, name: str) -> Self:
        """Makes a new key. The name must not contain white space or `+`. By custom it is a URL without its scheme."""
        return cls._of(_native.SignerKey.generate(name))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Reads a key file."""
        return cls._of(_native.SignerKey.load(path))

    @classmethod
    def load_or_generate(cls, path: StrPath, name: str) -> Self:
        """Loads the key at `path`, or makes one and saves it there.

        If several processes do so at once, they all get the same key.
        """
        return cls._of(_native.SignerKey.load_or_generate(path, name))

    def save(self, path: StrPath) -> None:
        """Writes the key to a new file that only its owner can read. It never replaces a file."""
        self._native.save(path)

    @property
    def verifier_key(self) -> VerifierKey:
        """The key that verifies this one's signatures."""
        return VerifierKey(self._native.verifier_key())

    def __repr__(self) -> str:
        return f"<SignerKey {self.verifier_key.name!r}>"

    @classmethod
    def _of(cls, native: _native.SignerKey) -> Self:
        key = cls.__new__(cls)
        key._native = native
        return key


class Policy:
    """Which logs are trusted, and which witnesses must have cosigned their checkpoints.

    Args:
        text: A C2SP tlog-policy.
        key: The only key to trust. If the policy lists logs, it must be one of them.
        origin: The only log to trust, if a key signs several logs.
    """

    def __init__(self, text: str | bytes, *, key: VerifierKey | str | None = None, origin: str | None = None) -> None:
        self._become(_native.Policy.parse(text), key, origin)

    @classmethod
    def load(cls, path: StrPath, *, key: VerifierKey | str | None = None, origin: str | None = None) -> Self:
        """Reads a policy file."""
        return cls.__new__(cls)._become(_native.Policy.load(path), key, origin)

    @classmethod
    def of_key(cls, key: VerifierKey | str, *, origin: str | None = None) -> Self:
        """Trusts one key, and demands no witness."""
        return cls.__new__(cls)._become(native_key(key).policy(), None, origin)

    def _become(self, base: _native.Policy, key: VerifierKey | str | None, origin: str | None) -> Self:
        self._native = base.narrow(None if key is None else native_key(key), origin)
        return self


Trust: TypeAlias = VerifierKey | Policy | str
"""Whom to trust: a key, a key's text, or a policy."""


def native_key(key: VerifierKey | str) -> _native.VerifierKey:
    if not isinstance(key, VerifierKey | str):
        raise TypeError(f"expected a VerifierKey or its text, such as signer.verifier_key; got {type(key).__name__}")
    return key._native if isinstance(key, VerifierKey) else _native.VerifierKey(key)


def policy_of(trust: Trust) -> _native.Policy:
    return trust._native if isinstance(trust, Policy) else native_key(trust).policy()
