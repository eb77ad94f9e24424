# SPDX-License-Identifier: LGPL-2.1-or-later
"""Keys and signature checks in plain integers, for tests only.

To add a scheme, add a row to SCHEMES.
"""

import functools
import hashlib

import der
from der import big, expect
from modular import Dsa, Effs, ElGamal, Ffs, Rabin, Rsa, key_numbers

WINDOW_BITS = 6


@functools.cache
def window_table(curve, point):
    """Row i holds every digit times 2^(i * WINDOW_BITS) times the point."""
    rows, point = [], (*point, 1)
    for _ in range(0, 256, WINDOW_BITS):
        row = [curve.IDENTITY]
        for _ in range(1 << WINDOW_BITS):
            row.append(curve.add(row[-1], point))
        point = row.pop()
        rows.append(row)
    return rows


def multiply(curve, scalar, point):
    """Sums are projective, (X, Y, Z) for (X / Z, Y / Z), as dividing is slow."""
    total = curve.IDENTITY
    for row in window_table(curve, point):
        scalar, digit = divmod(scalar, len(row))
        total = curve.add(total, row[digit])
    return total


def affine(curve, point):
    x, y, z = point
    inverse = pow(z, -1, curve.P)
    return x * inverse % curve.P, y * inverse % curve.P


class P256:
    """ECDSA of FIPS 186-5, section 6.4.2, on y^2 = x^3 - 3x + b."""

    OID = "1.2.840.10045.3.1.7"
    P = 2**256 - 2**224 + 2**192 + 2**96 - 1
    B = 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B
    ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
    BASE = (
        0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
        0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
    )
    IDENTITY = (0, 1, 0)

    @classmethod
    def add(cls, first, second):
        p, (x1, y1, z1), (x2, y2, z2) = cls.P, first, second
        if z1 == 0 or z2 == 0:
            return first if z1 else second
        # Over the one denominator z, and with a slope of rise / run.
        x1, y1, x2, y2, z = (
            n % p for n in (x1 * z2, y1 * z2, x2 * z1, y2 * z1, z1 * z2)
        )
        if x1 != x2:
            rise, run = y2 - y1, x2 - x1
        elif y1 == y2:
            rise, run = 3 * (x1 * x1 - z * z), 2 * y1 * z
        else:
            return cls.IDENTITY
        square = run * run % p
        cube = square * run % p
        x = (rise * rise * z - square * (x1 + x2)) % p
        return x * run % p, (rise * (square * x1 - x) - cube * y1) % p, cube * z % p

    @classmethod
    def load(cls, parameters, public):
        if der.dotted(der.only(der.OID, parameters)) != cls.OID:
            raise ValueError("the key does not name the curve P-256")
        if len(public) != 65 or public[0] != 4:
            raise ValueError("the key is not an uncompressed point")
        x, y = big(public[1:33]), big(public[33:])
        if max(x, y) >= cls.P or (x**3 - 3 * x + cls.B - y * y) % cls.P:
            raise ValueError("the key is not on the curve")
        return x, y

    @classmethod
    def verify(cls, point, statement, signature):
        n = cls.ORDER
        r, s = big(signature[:32]), big(signature[32:])
        if not (0 < r < n and 0 < s <= (n - 1) // 2):
            return False
        digest = big(hashlib.sha256(statement).digest())
        inverse = pow(s, -1, n)
        total = cls.add(
            multiply(cls, digest * inverse % n, cls.BASE),
            multiply(cls, r * inverse % n, point),
        )
        return total[2] != 0 and affine(cls, total)[0] % n == r


class Ed25519:
    """RFC 8032, section 5.1, on -x^2 + y^2 = 1 + d x^2 y^2."""

    P = 2**255 - 19
    D = -121665 * pow(121666, -1, P) % P
    ORDER = 2**252 + 27742317777372353535851937790883648493
    BASE_Y = 4 * pow(5, -1, P) % P
    IDENTITY = (0, 1, 1)

    @classmethod
    def add(cls, first, second):
        p, (x1, y1, z1), (x2, y2, z2) = cls.P, first, second
        z, xs, ys = z1 * z2 % p, x1 * x2 % p, y1 * y2 % p
        t = cls.D * xs * ys % p
        under_x, under_y = (z * z + t) % p, (z * z - t) % p
        return (
            (x1 * y2 + x2 * y1) * z * under_y % p,
            (ys + xs) * z * under_x % p,
            under_x * under_y % p,
        )

    @classmethod
    @functools.cache
    def decode(cls, number):
        p = cls.P
        sign, y = divmod(number, 2**255)
        square = (y * y - 1) * pow(cls.D * y * y + 1, -1, p) % p
        x = pow(square, (p + 3) // 8, p)
        if x * x % p != square:
            x = x * pow(2, (p - 1) // 4, p) % p
        if y >= p or x * x % p != square or (sign and x == 0):
            raise ValueError("the key is not on the curve")
        return (x if x % 2 == sign else p - x), y

    @staticmethod
    def encode(point):
        x, y = point
        return (y | (x % 2) << 255).to_bytes(32, "little")

    @classmethod
    def load(cls, parameters, public):
        if parameters or len(public) != 32:
            raise ValueError("the key is not 32 bytes without parameters")
        return cls.decode(little(public))

    @classmethod
    def verify(cls, point, statement, signature):
        r, s = signature[:32], little(signature[32:])
        if s >= cls.ORDER:
            return False
        k = little(hashlib.sha512(r + cls.encode(point) + statement).digest())
        x, y, z = multiply(cls, k % cls.ORDER, point)
        total = cls.add(multiply(cls, s, cls.decode(cls.BASE_Y)), (-x, y, z))
        # Comparing encodings also refuses an R that is not canonical.
        return cls.encode(affine(cls, total)) == r


class CurveKey:
    signature_size = 64

    def __init__(self, curve, parameters, public):
        self.verify = functools.partial(curve.verify, curve.load(parameters, public))


FLOWSIG_ARC = "2.25.142510368361384095385284345582624084645"
# By the algorithm's OID: the name, and what makes a model of the public key.
SCHEMES = {
    "1.2.840.10045.2.1": ("ecdsa-p256", functools.partial(CurveKey, P256)),
    "1.3.101.112": ("ed25519", functools.partial(CurveKey, Ed25519)),
    "1.2.840.113549.1.1.1": ("rsa", Rsa),
    "1.2.840.113549.1.1.10": ("rsa", Rsa),
    "1.2.840.10040.4.1": ("dsa", Dsa),
    f"{FLOWSIG_ARC}.1": ("ffs", Ffs),
    f"{FLOWSIG_ARC}.2": ("effs", Effs),
    f"{FLOWSIG_ARC}.3": ("rabin", Rabin),
    f"{FLOWSIG_ARC}.4": ("elgamal", ElGamal),
}


def little(data):
    return int.from_bytes(data, "little")


class PublicKey:
    """A trusted key, from a PEM SubjectPublicKeyInfo in its canonical form."""

    def __init__(self, pem):
        info = der.from_pem("PUBLIC KEY", pem)
        self.oid, parameters, rest = der.take_algorithm(der.only(der.SEQUENCE, info))
        expect(self.oid in SCHEMES, f"SCHEMES has a row for {self.oid}")
        self.scheme, make_model = SCHEMES[self.oid]
        self.model = make_model(parameters, der.only(der.BIT_STRING, rest)[1:])
        self.fingerprint = hashlib.sha256(info).digest()


class PrivateKey:
    """The other half of a key of flowsig's own formats, from plain PKCS#8 PEM."""

    def __init__(self, pem, public):
        info = der.only(der.SEQUENCE, der.from_pem("PRIVATE KEY", pem))
        version, rest = der.take(der.INTEGER, info)
        oid, parameters, rest = der.take_algorithm(rest)
        expect((big(version), oid) == (0, public.oid), "it is PKCS#8 of this scheme")
        numbers = key_numbers(parameters, der.only(der.OCTET_STRING, rest))
        self.model = public.model
        count = len(self.model.numbers)
        expect(numbers[:count] == self.model.numbers, "the public numbers come first")
        self.secrets = numbers[count:]
        self.model.check_secrets(self.secrets)

    def sign(self, statement):
        return self.model.sign(self.secrets, statement)
