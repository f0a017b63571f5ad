"use strict";

// An address is cluster/instance or cluster/project/instance.
function splitAddress(address) {
  const [cluster, ...rest] = address.split("/");
  return { cluster, instance: rest.join("/") };
}

function setUp(form) {
  const { cluster, instance, risk } = form.elements;
  const entries = Array.from(document.querySelectorAll("[data-where]"), (element) => ({
    element,
    places: element.dataset.where.split(" ").map(splitAddress),
    risks: element.dataset.risks.split(" ").filter(Boolean),
  }));
  const names = new Set(entries.flatMap((entry) => entry.places.map((place) => place.instance)));
  for (const name of [...names].filter(Boolean).sort()) {
    instance.add(new Option(name));
  }
  const changes = Array.from(document.querySelectorAll("#changes > details"));

  function filter() {
    const isPicked = (place) =>
      (!cluster.value || place.cluster === cluster.value) && (!instance.value || place.instance === instance.value);
    for (const { element, places, risks } of entries) {
      const hasRisk = !risk.value || (risk.value === "*" ? risks.length > 0 : risks.includes(risk.value));
      element.hidden = !hasRisk || !places.some(isPicked);
    }
    for (const section of document.querySelectorAll("section:not(#folded)")) {
      section.hidden = !section.querySelector("[data-where]:not([hidden])");
    }
    const shown = changes.filter((change) => !change.hidden).length;
    form.elements.shown.value = `${shown} of ${changes.length} changes shown`;
  }

  form.addEventListener("change", filter);
  form.elements.expand.addEventListener("click", () => changes.forEach((change) => (change.open = true)));
  form.elements.collapse.addEventListener("click", () => changes.forEach((change) => (change.open = false)));
  form.hidden = false;
  filter();
}

const filters = document.getElementById("filters");
if (filters) {
  setUp(filters);
}
