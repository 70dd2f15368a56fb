import "./live.css";
import "./overview.css";
import "./chat.css";
import "./prose.css";
import "./setup.css";
