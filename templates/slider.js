// Each slider moves one coefficient across its interval. It shows what the other one, their sum and the
// fit then become, and moves the dot in the pair's chart. Without this script the sliders stay hidden.

// The value, with enough decimals to show three digits of a figure of the given size.
function formatted(value, size) {
  const decimals = 2 - Math.floor(Math.log10(size));
  return value.toFixed(Math.min(20, Math.max(0, decimals))).replace("-", "−");
}

for (const slider of document.querySelectorAll(".slider")) {
  const input = slider.querySelector("input");
  const [firstOutput, secondOutput, sumOutput, fitOutput] = slider.querySelectorAll("output");
  const dot = slider.parentElement.querySelector(".dot");
  const first = Number(slider.dataset.first);
  const second = Number(slider.dataset.second);
  const reach = Number(slider.dataset.reach); // The first's change at either end of the slider.
  const trade = Number(slider.dataset.trade); // The second's change for each unit of the first's.
  const weight = Number(slider.dataset.weight); // Of the second, in the sum that stays put.
  const fit = Number(slider.dataset.fit);
  const loss = Number(slider.dataset.loss); // The fit falls by this times the squared change.
  const sumSize = Math.abs(first + weight * second) || reach;

  const show = () => {
    const share = input.value / 100;
    const change = share * reach;
    const [newFirst, newSecond] = [first + change, second + trade * change];
    // The two coefficients have as many decimals as it takes to see that they add up.
    const size = Math.min(reach, 10 * sumSize);
    firstOutput.value = formatted(newFirst, size);
    secondOutput.value = formatted(newSecond, Math.abs(trade) * size);
    sumOutput.value = formatted(newFirst + weight * newSecond, sumSize);
    fitOutput.value = formatted(fit - loss * change * change, Math.min(0.1, 10 * (1 - fit)));
    input.setAttribute("aria-valuetext", firstOutput.value);
    // The dot's place is a share of the chart, whatever size that is shown at.
    dot.style.left = `${100 * (Number(slider.dataset.left) + share * slider.dataset.across)}%`;
    dot.style.top = `${100 * (Number(slider.dataset.top) + share * slider.dataset.down)}%`;
    dot.style.display = "block";
  };
  input.addEventListener("input", show);
  show();
  slider.hidden = false;
}

// Not every browser unfolds the place that a link leads to, or prints what is folded.
addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  document.getElementById(link?.hash.slice(1))?.closest("details")?.setAttribute("open", "");
});
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});
