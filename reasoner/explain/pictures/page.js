// Following a link opens the proof down to its step. Without scripts, the links still scroll there.
document.addEventListener("click", (event) => {
  const unfold = event.target.closest("[data-unfold]");
  if (unfold) {
    const steps = [...unfold.closest(".proof").querySelectorAll("details")];
    const open = steps.some((step) => !step.open);
    for (const step of steps) step.open = open;
  }
  const link = event.target.closest('a[href^="#"]');
  const target = link && document.getElementById(link.getAttribute("href").slice(1));
  if (!target) return;
  event.preventDefault();
  for (let node = target; node; node = node.parentElement) if (node.matches("details")) node.open = true;
  for (const old of document.querySelectorAll(".cited")) old.classList.remove("cited");
  target.classList.add("cited");
  if (!target.matches("summary")) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: "center" });
});
