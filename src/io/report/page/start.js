const sections = [
  ["cautions", report.cautions.length > 0, drawCautions],
  ["setup", report.setup.length > 0, drawSetup],
  ["best", best !== undefined, drawBest],
  ["history", scored.length > 0, drawHistory],
  ["curves", curved.length > 0, drawCurves],
  ["parameters", scored.length > 0, drawParameters],
  ["influence", ranked.length >= FEWEST_FOR_INFLUENCE && parameters.length > 1, drawInfluence],
  ["coordinates", scored.length > 1, drawCoordinates],
  ["importance", used.length > 0, drawImportance],
  ["memory", measured.length > 0, drawMemory],
  ["timeline", timed.length > 0, drawTimeline],
  ["trials", trials.length > 0, drawTable],
].map(([id, shown, draw]) => ({ section: document.getElementById(id), shown, draw }));

// Charts are drawn in pixels, so again whenever their width changes. The table keeps its order.
function start() {
  document.title = `${report.title} - ${document.title}`;
  document.getElementById("title").textContent = report.title;
  showFigures();
  for (const { section, shown } of sections) section.hidden = !shown;
  for (const { section, draw } of sections.filter(({ shown }) => shown)) {
    draw(section);
    if (!section.querySelector("svg")) continue;
    let width = section.clientWidth;
    new ResizeObserver(() => {
      if (width === section.clientWidth) return;
      width = section.clientWidth;
      section.replaceChildren(section.firstElementChild);
      draw(section);
      applyFilter();
    }).observe(section);
  }
  document.addEventListener("pointermove", showTip);
}

start();
