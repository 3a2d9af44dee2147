"""scripts/benchmark, from CSV files to the page and the chart. usage: benchmark_test.py BENCHDNN"""

import importlib.util
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/benchmark"
HEADER = "problem,impl,us,peer_us,gflops,min_bytes,peer\n"


class Benchmark(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def benchmark(self, *arguments):
        options = [f"--data={self.folder}", f"--out={self.folder}", f"--benchdnn={sys.argv[1]}"]
        return subprocess.run([sys.executable, SCRIPT, *options, *arguments], capture_output=True, text=True)

    def test_gives_ratios_floors_and_losses_and_keeps_text_as_text(self):
        (self.folder / "cuda").mkdir()
        (self.folder / "cuda/device.txt").write_text("H100 <b>$x$")
        (self.folder / "cuda/matmul.csv").write_text(
            HEADER + '"1x1_n""win*3""",cuda:a,10,40,400000,3e6,peer\n'
            '"1x1_n""a|b""",cuda:b,10,2.5,1,24e6,peer\n2x2,cuda:c,5,,1,3e6,it is <absent>\n'
        )
        (self.folder / "cuda/matmul.all.csv").write_text(
            HEADER + "1x1,a,12,,,,\n1x1,b,10,,,,\n2x2,a,5,,,,\n2x2,b,9,,,,\n"
        )
        self.assertEqual(self.benchmark("cuda", "--only").returncode, 0)
        page = (self.folder / "cuda.md").read_text()
        self.assertIn(r"| 3 | **1.000** | 0.25, a\|b | 1 | 10.0% | 20%, 1x1 |", page)
        self.assertIn("| win | a | 10.0 | 40.0 | 4.00 | 50% |  |", page)
        self.assertIn(r"| a\|b | b | 10.0 | 2.50 | 0.25 | 80% |  |", page)
        self.assertIn(r"| 2x2 | c | 5.00 |  |  | 20% | it is \<absent\> |", page)
        self.assertIn("H100 <b>$x$", ElementTree.parse(self.folder / "cuda.svg").getroot().itertext())

    def test_writes_wins_and_losses_into_the_readme_and_keeps_the_rest(self):
        (self.folder / "cpu").mkdir()
        (self.folder / "cpu/device.txt").write_text("a processor")
        (self.folder / "cpu/int8.csv").write_text(HEADER + "1x1,a,10,20,1,1,peer\n2x2,a,80,10,1,1,peer\n")
        readme = self.folder / "README.md"
        readme.write_text("Before\n\n| Work | Peer | Old |\n|---|---|---|\n| a | b | c |\n\nAfter\n")
        self.assertEqual(self.benchmark("cpu", f"--readme={readme}", "--only").returncode, 0)
        self.assertRegex(
            readme.read_text(), r"\ABefore\n\n\| Work.*\n.*\n.*int8.*\| 0\.50x \| 0\.12x \| 1 of 2 \|\n\nAfter\n\Z"
        )

    def test_takes_a_peer_from_another_suite_and_tells_repeated_problems_apart(self):
        (self.folder / "cuda").mkdir()
        (self.folder / "cuda/device.txt").write_text("a card")
        (self.folder / "cuda/linear.csv").write_text(HEADER + "1x1,a,10,12,1,1,peer\n2x2,a,10,30,1,1,peer\n")
        (self.folder / "cuda/linear-u4.csv").write_text(HEADER + "2x2,b,5,,1,1,it lacks u4\n")
        (self.folder / "cuda/everyday.csv").write_text(
            f"options,{HEADER}mb=1 dt=f16,3x3,c,1,2,1,1,peer\nmb=1 dt=f32,3x3,c,4,2,1,1,peer\n"
        )
        self.assertEqual(self.benchmark("cuda", "--only").returncode, 0)
        page = (self.folder / "cuda.md").read_text()
        self.assertIn("| 2x2 | b | 5.00 | 30.0 | 6.00 |", page)
        self.assertIn("| 3x3 dt=f16 | c | 1.00 | 2.00 | 2.00 |\n| 3x3 dt=f32 | c | 4.00 | 2.00 | 0.50 |", page)

    def test_runs_a_suite(self):
        self.assertEqual(self.benchmark("cpu", "--only", "depthwise").returncode, 0)
        self.assertIn("| mobilenet_7_s1 | depthwise:", (self.folder / "cpu.md").read_text())

    def test_names_what_is_wrong(self):
        self.assertIn("it has forward-1", self.benchmark("cpu", "--only", "forward").stderr)
        self.assertIn("has no times yet", self.benchmark("ocl", "--only").stderr)


if __name__ == "__main__":
    if importlib.util.find_spec("matplotlib") is None:
        print("matplotlib is absent; scripts/python-tools installs it")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1])
