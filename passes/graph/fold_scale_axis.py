"""Takes per-channel scales, such as a simplified batch norm's, into the weights next to them."""

from baton.passes.host.registry import format_pass, register_pipeline


@register_pipeline("relay-fold-scale-axis")
def fold_scale_axis(*, all_convolutions: bool = False) -> list[str]:
    """Fold per-channel scales into weights, backward and then forward, and fold constants.

    `all-convolutions` goes beyond Relay, to 1-D, grouped and transposed convolutions.
    """
    return [
        format_pass("relay-backward-fold-scale-axis", all_convolutions=all_convolutions),
        "relay-forward-fold-scale-axis",
        "relay-fold-constant",
    ]
