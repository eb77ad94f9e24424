# SPDX-License-Identifier: LGPL-2.1-or-later
"""A CA in a folder, run with the openssl command."""

import subprocess
import time

DAY = 86400
CONFIG = """[ca]
default_ca = own
[own]
database = index.txt
new_certs_dir = .
certificate = ca.crt
private_key = ca.key
rand_serial = yes
crlnumber = number
default_md = sha256
default_crl_days = 7
policy = any
[any]
commonName = supplied
"""
NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


def date(second):
    return time.strftime("%y%m%d%H%M%SZ", time.gmtime(second))


class Authority:
    """It makes ca.crt and crl.pem."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "ca.cnf").write_text(CONFIG)
        (folder / "index.txt").touch()
        (folder / "number").write_text("01\n")
        self.openssl(f"req -x509 {NEW_KEY} -keyout ca.key -out ca.crt -subj /CN=CA")
        self.publish()

    def openssl(self, line, *more):
        command = ["openssl", *line.split(), *more]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True)

    def issue(self, file, name, days=90):
        """Makes FILE.key and FILE.crt, and returns when that expires."""
        end = int(time.time()) + days * DAY
        subject = "/CN=" + name.replace("\\", "\\\\")
        self.openssl(f"req {NEW_KEY} -keyout {file}.key -out request -subj", subject)
        self.openssl(
            f"ca -config ca.cnf -batch -notext -in request -out {file}.crt "
            f"-startdate {date(end - 91 * DAY)} -enddate {date(end)}"
        )
        return end

    def publish(self):
        self.openssl("ca -config ca.cnf -gencrl -out crl.pem")

    def revoke(self, file):
        self.openssl(f"ca -config ca.cnf -revoke {file}.crt")
        self.publish()
