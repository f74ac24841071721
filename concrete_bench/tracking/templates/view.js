// Store each experiment's view where MLflow keeps the user's own. What they changed since stays.
function adoptViews(experiments) {
  const read = (key) => JSON.parse(localStorage.getItem(key) || "null");
  const write = (key, value) => localStorage.setItem(key, JSON.stringify(value));
  const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

  for (const [id, { made, view }] of Object.entries(experiments)) {
    const stateKey = `MLflowLocalStorage-1.1-ExperimentPage-["${id}"]-ReactComponentState`;
    const offerKey = `concrete_bench.view.${id}`;
    const offered = read(offerKey);
    // Another results folder may have been served at this address, with the same ids.
    const state = offered?.made === made && read(stateKey);
    if (state) {
      const added = view.selectedColumns.filter((c) => !offered.view.selectedColumns.includes(c));
      state.selectedColumns = [...new Set([...(state.selectedColumns || []), ...added])];
      // On a reload, the filter in the address wins over the stored one.
      const [path, query] = location.hash.split("?");
      const facets = new URLSearchParams(query);
      const isOurFilter = (facets.get("searchFilter") ?? "") === offered.view.searchFilter;
      if (path.endsWith(`/${id}/runs`) && facets.has("orderByKey") && isOurFilter) {
        facets.set("searchFilter", view.searchFilter);
        history.replaceState(history.state, "", `${path}?${facets}`);
      }
      for (const part of ["searchFilter", "columnOrder", "columnWidths"]) {
        if (isSame(state[part], offered.view[part])) state[part] = view[part];
      }
    }
    write(stateKey, state || view);
    write(offerKey, { made, view });
  }

  // On a first visit, MLflow would open its pages for GenAI, and give a chat a third of the window.
  const firstVisit = {
    "mlflow.workflowType_v1": "machine_learning",
    "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": true,
  };
  for (const [key, value] of Object.entries(firstVisit)) {
    if (read(key) === null) write(key, value);
  }
}
