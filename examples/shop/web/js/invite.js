import { call } from "./api.js";
import { showHeader } from "./header.js";
import { $, onSubmit } from "./page.js";

async function invite(friend) {
  const { email } = await call("POST", "invitations", friend);
  $("[role=status]").textContent = `We have written to ${email}.`;
}

showHeader();
onSubmit(invite);
