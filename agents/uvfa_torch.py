"""PyTorch for the uvfa agent, or a message that says how to install it."""

from typing import Any

from reasoner.errors import InputError, extra

torch = extra("torch", "neural", "The uvfa agent")


def available(name: str) -> Any:
    """The device of that name, if a tensor can make the trip there and back."""
    try:
        torch.zeros(1, device=str(name)).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"PyTorch cannot use the device {name!r} on this machine. Use cpu, or a GPU that is there."
        ) from error
    return torch.device(name)
