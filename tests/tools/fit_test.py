"""scripts/fit, on times that the model itself made under other constants. usage: fit_test.py BENCHDNN_DESCRIBED"""

import csv
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADER = (ROOT / "src/gpu/cuda/gemm/hopper/hopper_costs.hpp").read_text()
PROBLEMS = [f"{m}x{k}:{k}x{n}" for m in (256, 4096) for k in (128, 1024, 8192) for n in (512, 4096)]


def constants(text):
    return [(name, float(value)) for name, value in re.findall(r"\.(\w+) = ([0-9.e+-]+)", text)]


class Fit(unittest.TestCase):
    def setUp(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.header, self.times = folder / "costs.hpp", folder / "times.csv"
        self.header.write_text(HEADER)

    def fit(self, *arguments):
        options = [f"--header={self.header}", f"--benchdnn={sys.argv[1]}", *arguments]
        return subprocess.run(
            [sys.executable, ROOT / "scripts/fit", *options, self.times], capture_output=True, text=True
        )

    def test_finds_a_constant_that_changed(self):
        slower = [value * 0.7 if name == "tensor_burst" else value for name, value in constants(HEADER)]
        subprocess.run(
            [sys.argv[1], "--engine=gpu", "--mode=I", "--all-impls", "--within=1.5", f"--csv={self.times}"]
            + ["--matmul", "--dt=f16", *PROBLEMS],
            env=os.environ | {"PLAN_ONLY": "1", "ANYDNN_CACHE_DIR": "off", "HOPPER_COSTS": " ".join(map(str, slower))},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        rows = [row | {"us": row["score_us"]} for row in csv.DictReader(self.times.read_text().splitlines())]
        with self.times.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0].keys())
            writer.writeheader()
            writer.writerows(rows)

        self.assertIn("before: a score is off", self.fit("--rounds=0").stdout)
        self.assertEqual(self.header.read_text(), HEADER)
        self.assertEqual(self.fit("--write").returncode, 0)
        for (name, found), wanted in zip(constants(self.header.read_text()), slower, strict=True):
            self.assertAlmostEqual(found / wanted, 1, delta=0.1, msg=name)

    def test_names_what_is_wrong(self):
        self.times.write_text("a,b\n1,2\n")
        self.assertIn("has no column driver", self.fit().stderr)
        self.times.write_text("driver,options,problem,impl,us\nmatmul,,1x1:1x1,cuda:wgmma:a,fast\n")
        self.assertIn("line 2: us is 'fast'", self.fit().stderr)


if __name__ == "__main__":
    if importlib.util.find_spec("numpy") is None:
        print("NumPy is absent; scripts/python-tools installs it")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1])
