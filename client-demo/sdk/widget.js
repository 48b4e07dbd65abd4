// Only a node serves this file. It is not part of the packed client.
import { FlashgateBuy } from "../shop/widget.js";

if (!customElements.get("flashgate-buy")) customElements.define("flashgate-buy", FlashgateBuy);
