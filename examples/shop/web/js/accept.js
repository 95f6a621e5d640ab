import { call } from "./api.js";
import { showHeader } from "./header.js";
import { onSubmit } from "./page.js";

async function accept(member) {
  const token = new URLSearchParams(location.search).get("token");
  await call("POST", "invitations/accept", { ...member, token });
  location.assign("/");
}

showHeader();
onSubmit(accept);
