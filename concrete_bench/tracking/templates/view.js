// Store each experiment's view where MLflow keeps the user's own. What they changed since stays.
function adoptViews(experiments) {
  const read = (key) => JSON.parse(localStorage.getItem(key) || "null");
  for (const [id, { made, view }] of Object.entries(experiments)) {
    const stateKey = `MLflowLocalStorage-1.1-ExperimentPage-["${id}"]-ReactComponentState`;
    const offerKey = `concrete_bench.view.${id}`;
    const state = read(stateKey);
    const offered = read(offerKey);
    let next = view;
    // Another results folder may have been served at this address, with the same ids.
    if (state && offered && offered.made === made) {
      const added = view.selectedColumns.filter((c) => !offered.view.selectedColumns.includes(c));
      const selectedColumns = [...new Set([...(state.selectedColumns || []), ...added])];
      const isOurFilter = state.searchFilter === offered.view.searchFilter;
      next = { ...state, selectedColumns, ...(isOurFilter && { searchFilter: view.searchFilter }) };
    }
    localStorage.setItem(stateKey, JSON.stringify(next));
    localStorage.setItem(offerKey, JSON.stringify({ made, view }));
  }
  if (!read("mlflow.workflowType_v1")) {
    localStorage.setItem("mlflow.workflowType_v1", JSON.stringify("machine_learning"));
  }
}
