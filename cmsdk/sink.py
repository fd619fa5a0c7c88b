"""The base class of everything that delivers alarms."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from cmsdk.errors import CmsdkError


class DeliveryError(CmsdkError):
    """A sink could not deliver a notification, which stays in the history for another try."""


class Sink(ABC):
    """Delivers notifications. The keys of its `[[sink]]` table are its constructor's keywords.

    The constructor only checks and stores them: a receiver that is down must not stop the service
    from starting. A keyword annotated as `Path` is taken relative to the plant file.
    """

    @abstractmethod
    def send(self, notification: Mapping[str, Any]) -> None:
        """Return once the receiver has the notification, and raise otherwise.

        Notifications come in order, from one thread. After a failure or a crash the same one comes
        again, with the same `id`. Its values are JSON values, and `message` is a line for people.
        """

    def close(self) -> None:  # noqa: B027
        """Release any connection. Called after a failure and at the end; `send` may follow."""
