"""A training run's validation curve, as a picture."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure


def draw_curve(title: str, baseline: str, curve: Sequence[Mapping[str, float]]) -> Figure:
    figure = Figure(figsize=(7, 5), layout="constrained")
    gain, loss = figure.subplots(2, sharex=True)
    steps = [point["step"] for point in curve]
    gain.axhline(0, color="grey", linewidth=0.8)
    gain.plot(steps, [point["gain"] for point in curve], marker="o")
    gain.set(title=title, ylabel=f"Held-out PSNR over {baseline}, dB")
    loss.plot(steps, [point["loss"] for point in curve], marker="o")
    loss.set(xlabel="Step", ylabel="Training loss")
    return figure
