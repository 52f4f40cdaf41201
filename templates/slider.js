// Each slider moves one coefficient, and shows what the other one and the fit then become.
// Without this script the sliders stay hidden.

// The value, with enough decimals to show three digits of a change of the given size.
function formatted(value, changeSize) {
  const decimals = 2 - Math.floor(Math.log10(changeSize));
  return value.toFixed(Math.min(20, Math.max(0, decimals))).replace("-", "−");
}

for (const slider of document.querySelectorAll(".slider")) {
  const input = slider.querySelector("input");
  const [firstOutput, secondOutput, fitOutput] = slider.querySelectorAll("output");
  const first = Number(slider.dataset.first);
  const second = Number(slider.dataset.second);
  const reach = Number(slider.dataset.reach); // The first's change at either end of the slider.
  const trade = Number(slider.dataset.trade); // The second's change for each unit of the first's.
  const fit = Number(slider.dataset.fit);
  const loss = Number(slider.dataset.loss); // The fit falls by this times the squared change.

  const show = () => {
    const change = (input.value / 100) * reach;
    firstOutput.value = formatted(first + change, reach);
    secondOutput.value = formatted(second + trade * change, Math.abs(trade) * reach);
    fitOutput.value = formatted(fit - loss * change * change, Math.min(0.01, 10 * (1 - fit)));
  };
  input.addEventListener("input", show);
  show();
  slider.hidden = false;
}
