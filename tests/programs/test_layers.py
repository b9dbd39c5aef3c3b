"""The check of the layers finds each kind of fault, in small repositories of its own."""

import subprocess
import sys
from pathlib import Path

from harness import ProgramTest

SCRIPT = Path(__file__).resolve().parents[2] / ".ci/layers.py"
HEADERS = ("include/vpipe/frame.hpp", "src/base/clock.hpp", "src/h264/dpb.hpp", "gpu/backend/batch.hpp")


class Layers(ProgramTest):
    def faults(self, sources):
        root = Path(f"repository{len(list(Path().iterdir()))}")
        for name, text in (dict.fromkeys(HEADERS, "") | sources).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        subprocess.run(["git", "init", "--quiet", root], check=True)
        done = subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 1 if done.stderr else 0)
        return done.stderr

    def test_a_folder_includes_only_those_below_it(self):
        for source, header, allowed in (
            ("gpu/backend/a.cpp", "src/base/clock.hpp", True),
            ("src/base/a.cpp", "gpu/backend/batch.hpp", False),
            ("src/api/a.cpp", "src/h264/dpb.hpp", True),
            ("gpu/h264/motion/a.cu", "src/h264/dpb.hpp", True),
            ("gpu/backend/a.cpp", "src/h264/dpb.hpp", False),
            ("io/read/a.cpp", "vpipe/frame.hpp", True),
            ("io/read/a.cpp", "src/base/clock.hpp", False),
            ("bindings/c/a.cpp", "src/base/clock.hpp", False),
        ):
            with self.subTest(source=source, header=header):
                fault = "" if allowed else f"{source}: {Path(source).parent} may not include {header}\n"
                self.assertEqual(self.faults({source: f'#include "{header}"\n'}), fault)

    def test_an_include_names_its_layer(self):
        for header in ("clock.hpp", "../h264/dpb.hpp"):
            self.assertIn(
                "from the repository's root", self.faults({"src/base/a.cpp": f'#include "{header}"'})
            )

    def test_a_new_folder_needs_a_place(self):
        self.assertIn("has no place", self.faults({"src/new/a.cpp": ""}))

    def test_a_folder_is_not_crowded(self):
        self.assertEqual(self.faults({f"docs/{i}.md": "" for i in range(30)}), "")
        self.assertIn("docs has 31 files", self.faults({f"docs/{i}.md": "" for i in range(31)}))
