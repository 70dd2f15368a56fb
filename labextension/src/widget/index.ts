/** The widget. The kernel draws the card; this mirrors it, and sends back what people do. */
import { cardWidget } from "./view";

export default () => cardWidget();
