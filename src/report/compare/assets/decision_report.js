"use strict";

/** Expands the collapsed sections that belong in a printout. */
function expandPrintedSections() {
  for (const section of document.querySelectorAll("details.printed")) section.open = true;
}

/** Recomputes the ranking whenever a slider in `panel` moves. */
function initializeSliders(panel) {
  const HOURS_PER_YEAR = 8760;
  const DIRECTION_BY_KEY = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
  const model = JSON.parse(document.getElementById("whatif-model").textContent);
  const sliders = [...panel.querySelectorAll("input")];
  const usdFormat = new Intl.NumberFormat("en-US", {
    style: "currency",
    currency: "USD",
    notation: "compact",
    minimumSignificantDigits: 3,
    maximumSignificantDigits: 3,
  });

  const getSliderValue = (id) => Number(document.getElementById(id).value);
  const formatUsd = (amount) => usdFormat.format(amount).replace("K", "k");
  const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function computeAnnualCost(candidate) {
    const discountRate = Math.log1p(model.discount);
    const years = getSliderValue("years");
    const priceFactor = getSliderValue(candidate.slider);
    const annuityFactor = discountRate > 0 ? -Math.expm1(-discountRate * years) / discountRate : years;
    let cost = candidate.late / annuityFactor;
    for (const pool of candidate.pools) {
      const networkCost =
        (pool.purchase * priceFactor + pool.setup) / annuityFactor +
        pool.support * priceFactor +
        pool.running;
      const costPerGpu = pool.rent
        ? HOURS_PER_YEAR * pool.rent * priceFactor
        : HOURS_PER_YEAR * getSliderValue("gpu") + networkCost / pool.gpus;
      cost += pool.hours * costPerGpu;
    }
    return cost;
  }

  function formatSliderValue(id) {
    const value = getSliderValue(id);
    if (id === "years") return String(value);
    if (id === "gpu") return `$${value.toFixed(2)}`;
    const { pools } = model.candidates.find((candidate) => candidate.slider === id);
    const capex = pools.reduce((sum, pool) => sum + pool.purchase, 0);
    const price = capex ? formatUsd(capex * value) : `$${(pools[0].rent * value).toFixed(2)}`;
    return `${price} (${Math.round(100 * value)}%)`;
  }

  function createRankingRow(candidate, best, maxExcessCost) {
    const excessCost = candidate.cost - best.cost;
    const name = createElement("span", { textContent: candidate.name });
    name.dataset.usd = candidate.cost;
    const bar = createElement("div", { className: "bar" });
    bar.append(
      createElement("i", { style: `width:${(100 * excessCost) / maxExcessCost}%;background:var(--c0)` }),
    );
    const label = candidate === best ? "cheapest" : `+${formatUsd(excessCost)}`;
    return [name, bar, createElement("span", { className: "r", textContent: label })];
  }

  function renderRanking() {
    for (const slider of sliders) slider.previousElementSibling.textContent = formatSliderValue(slider.id);
    const ranking = model.candidates
      .map((candidate) => ({ ...candidate, cost: computeAnnualCost(candidate) }))
      .sort((a, b) => a.cost - b.cost);
    const best = ranking[0];
    const maxExcessCost = ranking.at(-1).cost - best.cost || 1;
    const bestOtherHardware = ranking.find((candidate) => candidate.slider !== best.slider);
    const saving = formatUsd(bestOtherHardware.cost - best.cost);
    document
      .getElementById("outcome")
      .replaceChildren(
        createElement("b", { textContent: best.name }),
        ` costs least: ${formatUsd(best.cost)} a year, and ${saving} less than ${bestOtherHardware.name}.`,
      );
    document
      .getElementById("costs")
      .replaceChildren(...ranking.flatMap((candidate) => createRankingRow(candidate, best, maxExcessCost)));
  }

  // The URL fragment can preset the sliders, as in #years=6&gpu=2.5&price0=0.8.
  const presets = new URLSearchParams(location.hash.slice(1));
  for (const slider of sliders) {
    if (presets.has(slider.id)) slider.value = presets.get(slider.id);
    const step = Number(slider.dataset.step);
    const setRoundedValue = (value) => {
      slider.value = (Math.round(value / step) * step).toFixed(2);
      renderRanking();
    };
    slider.addEventListener("input", () => setRoundedValue(slider.value));
    slider.addEventListener("keydown", (event) => {
      const direction = DIRECTION_BY_KEY[event.key];
      if (!direction) return;
      event.preventDefault();
      setRoundedValue(getSliderValue(slider.id) + direction * step);
    });
  }
  panel.addEventListener("reset", () => setTimeout(renderRanking));
  panel.hidden = false;
  renderRanking();
}

addEventListener("beforeprint", expandPrintedSections);
const sliderPanel = document.getElementById("whatif");
if (sliderPanel) initializeSliders(sliderPanel);
