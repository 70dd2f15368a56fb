/** The defaults are those of schema/overview.json, for an application that has no settings. */
export const DEFAULTS = {
  showStatusItem: true,
  endedRuns: 20,
  cellOptions: "",
  errorQuestion: "Explain the error, and propose a fix to",
  addLoadCell: true,
};

export type Settings = typeof DEFAULTS;
