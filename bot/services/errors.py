"""The ways in which a call can fail. Each message is Markdown that is safe to put in a reply."""


class ServiceError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Refused(ServiceError):
    """It had no effect, and asking again won't help."""


class Unavailable(ServiceError):
    """It may work later. If the call was a write, it may also have taken effect."""


class Busy(ServiceError):
    """It had no effect, because the run is in a state that should pass, but sometimes doesn't."""


class NotNow(ServiceError):
    """It had no effect, and the service says when to come back."""

    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until
