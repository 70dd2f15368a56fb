import "./live.css";
