// Lets the search find a name as the book spells it: rc.train, where the index has rbm_core.train.
// splitQuery and Scorer.score are Sphinx's own hooks.
{
  let wanted = "";
  window.splitQuery = (query) => {
    wanted = query.match(/\b(?:rc|rbm_core)(\.[\w.]*\w)/)?.[1] ?? "";
    return query.replace(/\brc\./gi, "").match(/[\p{L}\p{N}_]+/gu) ?? [];
  };
  // rc.sweep is listed as rbm_core.sweeps.sweep, so an ending counts too.
  const bonus = (title) => (wanted && title.endsWith(wanted) ? (title === `rbm_core${wanted}` ? 200 : 100) : 0);
  document.addEventListener("DOMContentLoaded", () => {
    if (window.Scorer) Scorer.score = ([, title, , , score]) => score + bonus(title);
  });
}
