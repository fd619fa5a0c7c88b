"""Messages over one TCP connection, for either end."""

import socket
from collections import deque

from cmsdk_drivers.wireless.framing import VERSION, Frame, FrameParser
from cmsdk_drivers.wireless.messages import Message, decode


class WrongVersion(Exception):
    """The other end speaks another version of the protocol, which is the argument."""


class Link:
    """Numbers what it sends, and parses what it receives. The socket's errors pass through."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self._parser = FrameParser()
        self._frames: deque[Frame] = deque()
        self._sent = 0

    def encode(self, message: Message) -> bytes:
        """The message's bytes, under the next sequence number."""
        self._sent += 1
        return message.frame(self._sent - 1).encode()

    def send(self, message: Message, timeout: float) -> None:
        self.socket.settimeout(timeout)
        self.socket.sendall(self.encode(message))

    def receive(self, timeout: float) -> Message | None:
        """The next message, or None if one wait of up to `timeout` seconds completes none."""
        if not self._frames:
            self.socket.settimeout(timeout)
            try:
                received = self.socket.recv(2**18)
            except (TimeoutError, BlockingIOError):
                return None
            if not received:
                raise ConnectionError("the other end closed the connection")
            self._frames.extend(self._parser.feed(received))
        if not self._frames:
            return None
        frame = self._frames.popleft()
        if frame.version != VERSION:
            raise WrongVersion(frame.version)
        return decode(frame)
