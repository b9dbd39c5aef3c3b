"""What rides along with the frames: captions, and the layout of two views."""

from broadcast import sei_messages, triplets_in
from pipelines import FRAME, LIVE, ElementTest, picture, raw_caps

CEA608_RAW, CEA608_S334, CEA708_RAW, CEA708_CDP = 1, 2, 3, 4


class Carried(ElementTest):
    def test_each_frame_keeps_its_captions_through_reordering(self):
        pipeline = self.play("speed-preset=veryfast bframes=2 pass=qual")
        captions = [b"".join(b"\xfc" + self.random.randbytes(2) for _ in range(4 * n)) for n in range(10)]
        for number, triplets in enumerate(captions):
            metas = [(CEA708_RAW, triplets)] * bool(triplets)
            pipeline.push(picture(number), number * FRAME, FRAME, captions=metas)
        packets = sorted(pipeline.finish(), key=lambda packet: packet.pts)
        self.assertEqual([triplets_in(packet.data) for packet in packets], captions)

    def test_every_form_of_them_gives_the_same(self):
        cdp = b"\x96\x69\x15\x3f\xc3\0\0" + b"\x71\xc0\x80\0\0" + b"\x72\xe1\xfcHI" + b"\x74\0\0\0"
        forms = [(CEA608_RAW, b"HI"), (CEA608_S334, b"\x80HI"), (CEA708_CDP, cdp), (CEA708_RAW, b"\xfcHI")]
        pipeline = self.play(LIVE)
        for number, metas in enumerate([*([form] for form in forms), forms, [(CEA708_CDP, cdp[:15])]]):
            pipeline.push(picture(number), number * FRAME, FRAME, captions=metas)
        self.assertEqual([triplets_in(packet.data) for packet in pipeline.finish()], [b"\xfcHI"] * 5 + [b""])

    def test_the_caps_give_the_stereo_layout(self):
        for mode, layout in (("side-by-side", b"side by side"), ("top-bottom", b"top and bottom")):
            packets = self.encode(LIVE, caps=raw_caps(more=f",multiview-mode={mode}"))
            said = self.succeed("ffmpeg -nostdin -i", self.save(packets), "-vf showinfo -f null -").stderr
            self.assertIn(layout, said)
        self.assertIn(45, dict(sei_messages(self.encode(LIVE + " frame-packing=top-bottom")[0].data)))
        self.assertNotIn(45, dict(sei_messages(self.encode(LIVE)[0].data)))
