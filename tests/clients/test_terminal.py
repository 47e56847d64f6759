"""What the client commands do only on a terminal."""

import os
import pty
import select
import signal
import subprocess
import termios
import unittest

ASK = 'Call the tool ask_user exactly once, with kind "{}", prompt "Which?"{}. '
THEN = "When the answer arrives, reply with the single word GOT"


class Terminal(unittest.TestCase):
    def start(self, prompt, **variables):
        self.tty, self.child_tty = pty.openpty()
        self.addCleanup(os.close, self.tty)
        self.addCleanup(os.close, self.child_tty)
        self.seen = b""
        env = {
            "UHP_BASE_URL": os.environ["UHP_URL"],
            "UHP_API_KEY": os.environ["UHP_TOKEN"],
            "TERM": "xterm",
        }
        command = [os.environ["SPECLOOM_SERVER"], "run", "--harness", "agent", prompt]
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.child_tty)
        self.process = subprocess.Popen(command, env=env | variables, **streams)
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)

    def expect(self, text, times=1):
        while self.seen.count(text) < times:
            self.assertTrue(select.select([self.tty], [], [], 60)[0], self.seen)
            self.seen += os.read(self.tty, 4096)

    def echoes(self):
        return bool(termios.tcgetattr(self.child_tty)[3] & termios.ECHO)

    def test_colour_gives_way_to_no_color(self):
        for variables, coloured in [({}, True), ({"NO_COLOR": "1"}, False)]:
            self.start("Think: hm. Reply ok.", **variables)
            self.expect(b"completed")
            self.assertEqual(b"\x1b" in self.seen, coloured, self.seen)

    def test_long_wait_shows_progress(self):
        self.start("Wait 3 seconds")
        self.expect(b"completed")
        self.assertIn(b"working, ", self.seen)

    def test_question_is_asked_until_the_answer_fits(self):
        options = ' and options "red" and "blue"'
        self.start(ASK.format("choice", options) + THEN + " followed by it.")
        self.expect(b"red/blue> ")
        os.write(self.tty, b"green\n")
        self.expect(b"red/blue> ", times=2)
        os.write(self.tty, b"blue\n")
        self.expect(b"completed")
        self.assertIn(b"blue", self.seen.partition(b"GOT")[2])
        self.assertEqual(self.process.wait(), 0)

    def test_secret_is_not_echoed(self):
        self.start(ASK.format("secret", "") + THEN)
        self.expect(b"answer> ")
        os.write(self.tty, b"hunter2-hunter2\n")
        self.expect(b"completed")
        self.assertNotIn(b"hunter2", self.seen)
        self.assertTrue(self.echoes())

    def test_ctrl_c_at_a_secret_brings_the_echo_back(self):
        self.start(ASK.format("secret", "") + THEN)
        self.expect(b"answer> ")
        self.assertFalse(self.echoes())
        self.process.send_signal(signal.SIGINT)
        self.assertEqual(self.process.wait(), 130)
        self.assertTrue(self.echoes())
