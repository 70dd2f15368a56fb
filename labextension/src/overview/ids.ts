/** The commands' ids. */
export const STOP_ALL = "jupyter-agent:stop-all";
export const NEW_CELL = "jupyter-agent:new-cell";
export const ASK_ABOUT_ERROR = "jupyter-agent:ask-about-error";
export const SHOW_CHAT = "jupyter-agent:show-chat";
export const SHOW_SIDEBAR = "jupyter-agent:show-sidebar";
