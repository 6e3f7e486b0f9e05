"""The site's private certificate authority."""

import hashlib
import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cli.setup.files import write

AUTHORITY_DAYS = 20 * 365
# Raising it means fewer visits to renew, and a stolen key that nobody revokes works for longer.
CERTIFICATE_DAYS = 2 * 365
# A box with no clock battery boots in the past. It must still get through, so that central can report its clock.
BACKDATED_DAYS = 90
_USES = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement", "encipher_only")
Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


@dataclass(frozen=True)
class KeyPair:
    certificate: x509.Certificate
    key: Key

    @property
    def pem(self) -> str:
        return self.certificate.public_bytes(serialization.Encoding.PEM).decode()

    def save(self, folder: Path, stem: str) -> None:
        key = self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write(folder / f"{stem}.key", key.decode())
        write(folder / f"{stem}.crt", self.pem)


class Authority(KeyPair):
    @classmethod
    def create(cls) -> Self:
        key, name = ec.generate_private_key(ec.SECP256R1()), _name("Doorsight site authority")
        builder = _builder(name, key, name, key, AUTHORITY_DAYS, signs=True)
        return cls(builder.sign(key, hashes.SHA256()), key)

    @classmethod
    def load(cls, folder: Path) -> Self:
        key = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), password=None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise ValueError("ca.key is not the key that `doorsight init` made")
        return cls(x509.load_pem_x509_certificate((folder / "ca.crt").read_bytes()), key)

    def issue(self, name: str, hosts: Sequence[str] = ()) -> KeyPair:
        """With `hosts` a server's certificate, and otherwise a client's. Neither can serve as the other."""
        key = ec.generate_private_key(ec.SECP256R1())
        use = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = _builder(_name(name), key, self.certificate.subject, self.key, CERTIFICATE_DAYS, signs=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage([use]), critical=False)
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
        return KeyPair(builder.sign(self.key, hashes.SHA256()), key)

    def revocation_list(self, serials: Iterable[int]) -> str:
        """It lasts as long as the authority, because a broker refuses everyone once its list is out of date."""
        since, until = self.certificate.not_valid_before_utc, self.certificate.not_valid_after_utc
        revoked = [x509.RevokedCertificateBuilder(serial, since).build() for serial in serials]
        builder = x509.CertificateRevocationListBuilder(self.certificate.subject, since, until, [], revoked)
        return builder.sign(self.key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def save_rsa_certificate(folder: Path, stem: str) -> None:
    """For Tasmota, which takes RSA keys of 2,048 bits and trusts one by its fingerprint. So it is never renewed."""
    key, name = rsa.generate_private_key(65_537, 2_048), _name("Doorsight broker for readers")
    certificate = _builder(name, key, name, key, AUTHORITY_DAYS, signs=False).sign(key, hashes.SHA256())
    KeyPair(certificate, key).save(folder, stem)


def rsa_fingerprint(path: Path) -> str:
    """Tasmota's: SHA-1 of a tag, the exponent and the modulus, each after its length."""
    key = x509.load_pem_x509_certificate(path.read_bytes()).public_key()
    assert isinstance(key, rsa.RSAPublicKey)
    numbers = key.public_numbers()
    parts = [b"ssh-rsa", *(number.to_bytes((number.bit_length() + 7) // 8) for number in (numbers.e, numbers.n))]
    return hashlib.sha1(b"".join(len(part).to_bytes(4) + part for part in parts)).digest().hex(" ").upper()


def holder(path: Path) -> str | None:
    """The name in a certificate file; None if there is none."""
    try:
        return x509.load_pem_x509_certificate(path.read_bytes()).subject.rfc4514_string().removeprefix("CN=")
    except (OSError, ValueError):
        return None


def _builder(
    subject: x509.Name,
    key: Key,
    issuer: x509.Name,
    issuer_key: Key,
    days: int,
    *,
    signs: bool,
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    uses = dict.fromkeys(_USES, False) | {"digital_signature": True, "key_cert_sign": signs, "crl_sign": signs}
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(BACKDATED_DAYS))
        .not_valid_after(now + timedelta(days))
        .add_extension(x509.BasicConstraints(ca=signs, path_length=0 if signs else None), critical=True)
        .add_extension(x509.KeyUsage(decipher_only=False, **uses), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
