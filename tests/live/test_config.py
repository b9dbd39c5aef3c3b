"""--config: options and cameras in TOML."""

import base64
import json
import re
import shutil
from pathlib import Path

from live_harness import HTTP_OK, LiveTest, Run

SAMPLE = Path(__file__).resolve().parents[2] / "samples" / "vpipe.toml"


class Config(LiveTest):
    def test_it_gives_what_the_command_line_does_and_yields_to_it(self):
        self.vpipe(self.noise(), "-o typed.mp4 --crf 30.5 --low-latency --size 16x16")
        text = 'input = "noise.y4m"\noutput = [\n  "a #1, b.mp4", # One.\n]\ncrf = 30.5\nlow_latency = true\nsize = "16x16"\naac = false\n'
        Path("c.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
        self.vpipe("--config c.toml")
        self.assertEqual(Path("a #1, b.mp4").read_bytes(), Path("typed.mp4").read_bytes())
        self.vpipe("--config c.toml --qp 40 -o b.mp4 --stats stats.csv --no-audio")
        self.assertEqual((self.stats()[0]["qp"], self.probe("b.mp4")["width"]), ("37", 16))

    def test_each_camera_has_its_own_login_settings_and_outputs(self):
        passwords = {"door": 'p@ss/w#rd %41+"?:\\', "yard": "".join(self.random.choices("@#/?%: a1é", k=16))}
        video = self.pattern("a.ts", 200).read_bytes()

        def camera(name):
            login = base64.b64encode(f"me@home:{passwords[name]}".encode())

            def answer(connection, _):
                refusal = b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n'
                connection.sendall(HTTP_OK + video if login in connection.recv(4096) else refusal)

            return f'url = "http://127.0.0.1:{self.serve(answer)}/v"\nuser = "me@home"\n'

        Path("etc").mkdir()
        Path("etc/yard").write_text(passwords["yard"] + "\r\n")
        Path("etc/c.toml").write_text(
            'output = "{name}.mp4"\ncrf = 20\nframes = 3\n'
            f"[camera.door]\n{camera('door')}password = {json.dumps(passwords['door'])}\n"
            f"[camera.yard]\n{camera('yard')}password-file = 'yard'\n"
            "qp = 30\nsize = '32x24'\noutputs = ['back.mkv', 'back.ts']\n"
        )
        run = Run(self, "--config etc/c.toml")
        run.end()
        self.assertEqual(
            [self.probe(name)["width"] for name in ("door.mp4", "back.mkv", "back.ts")], [64, 32, 32]
        )
        self.assertEqual(
            re.findall(r'vpipe_up\{.*input="(.*)"', run.metrics_file.read_text()), ["door", "yard"]
        )
        self.assertFalse(Path("yard.mp4").exists())

    def test_mistakes_are_named_and_no_password_is_quoted(self):
        camera = "[[camera]]\nname = 'a'\nurl = 'rtsp://127.0.0.1:1/a'\noutput = 'a.mp4'\n"
        mistakes = {
            camera + "password = S3CR\n": "not valid TOML at line 5",
            camera + "pasword = 'S3CR'\n": "the camera a: .*no key pasword",
            camera + "crf = 99\n": "the camera a: .*0 to 51",
            camera + "password-file = 'absent'\n": "cannot read the password file absent",
            camera + "device = 'cpu'\n": "for the whole run",
            camera + camera: "two cameras are named a",
            camera.replace("output", "#"): "the camera a: name an output",
            camera.replace("'a'", "'../a'"): "cannot hold a /",
            "[[camera]]\nurl = 'rtsp://me:S3CR@127.0.0.1:1/a'\n": "needs a name",
            "aac = 'yes'\n": "aac is true or false",
            "[options]\ncrf = 1\n": "text or a number",
            "crf = 20\n": "name an input",
        }
        for text, reason in mistakes.items():
            with self.subTest(text):
                Path("c.toml").write_text(text)
                self.assert_fails(reason, *self.command(), "--config c.toml", status=2)
                self.assertNotIn(b"S3CR", self.attempt(*self.command(), "--config c.toml").stderr)
        self.assert_fails("No such file", *self.command(), "--config absent.toml", status=2)
        self.assert_fails(
            "is an input", *self.command(), self.noise(), "--config c.toml -o a.mp4 --stats c.toml"
        )

    def test_the_sample_is_valid(self):
        shutil.copy(SAMPLE, ".")
        Path("yard.password").write_text("secret\n")
        self.assertIn(b"would run", self.vpipe("--config vpipe.toml --info").stdout)
