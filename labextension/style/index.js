import "./live.css";
import "./overview.css";
