"""Takes per-channel scales, such as a simplified batch norm's, into the weights next to them."""

from baton.passes.host.registry import format_pass, register_pipeline


@register_pipeline("relay-fold-scale-axis")
def fold_scale_axis(
    *, all_convolutions: bool = False, constants_only: bool = False, forward: bool = True
) -> list[str]:
    """Fold per-channel scales into weights, backward and then forward, and fold constants.

    `all-convolutions` goes beyond Relay, to 1-D, grouped and transposed convolutions.
    `constants-only` leaves the scales and weights that are computed at run time: folding those
    means multiplying the weights in every run, with no way to tell whether they overflow.
    Without `forward`, a scale on a layer's data stays.
    """
    forward_fold = format_pass("relay-forward-fold-scale-axis", constants_only=constants_only)
    return [
        *(["relay-fold-constant"] if constants_only else []),
        format_pass(
            "relay-backward-fold-scale-axis",
            all_convolutions=all_convolutions,
            constants_only=constants_only,
        ),
        *([forward_fold] if forward else []),
        "relay-fold-constant",
    ]
