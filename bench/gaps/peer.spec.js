// The same flows under Playwright Test, with a screenshot after each action.
const { test, expect } = require("@playwright/test");

async function walk(page, actions, mask = []) {
  for (const action of actions) {
    await action();
    await page.waitForLoadState("load");
    await expect.soft(page).toHaveScreenshot({ mask });
  }
}

const add = (page, tea) => page.getByRole("listitem").filter({ hasText: tea }).getByRole("button").click();
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const follow = (page, name) => page.getByRole("link", { name, exact: true }).click();

test("shop cart", ({ page }) =>
  walk(page, [
    () => page.goto("/"),
    () => add(page, "Sencha"),
    () => add(page, "Sencha"),
    () => add(page, "Rooibos"),
    () => follow(page, "Cart"),
    () => page.getByRole("row", { name: "Rooibos" }).getByRole("button").click(),
  ]));

test("shop checkout", async ({ page }) => {
  await page.goto("/login");
  await page.getByLabel("Email").fill("ada@example.com");
  await page.getByLabel("Password").fill("oolong-every-day");
  await press(page, "Sign in");
  await page.getByText("Hello, Ada").waitFor();
  await walk(page, [
    () => page.goto("/"),
    () => add(page, "Earl Grey"),
    () => follow(page, "Cart"),
    () => follow(page, "Check out"),
    () => page.getByLabel("Address").fill("7 Long Road"),
    () => page.getByLabel("Country").selectOption("Canada").then(() => page.getByText("To pay").waitFor()),
    () => press(page, "Place order").then(() => page.getByText("7 Long Road").waitFor()),
  ]);
});

async function logIn(page) {
  await page.goto("/admin/login/?next=/admin/");
  await page.getByLabel("Username").fill("root");
  await page.getByLabel("Password").fill("lantern-river-42");
  await press(page, "Log in");
}

test("django bulk-delete", async ({ page }) => {
  await logIn(page);
  await walk(page, [
    () => page.goto("/admin/auth/group/"),
    () => page.getByRole("row", { name: "Interns" }).getByRole("checkbox").check(),
    () => page.getByLabel("Action:").selectOption("Delete selected groups"),
    () => press(page, "Go"),
    () => press(page, "Yes, I’m sure"),
  ]);
});

test("django edit-user", async ({ page }) => {
  await logIn(page);
  const times = page.locator("#change-history tbody th, .field-date_joined");
  const actions = [
    () => page.goto("/admin/auth/user/2/change/"),
    () => page.getByLabel("First name").fill("Maria"),
    () => press(page, "Save and continue editing"),
    () => follow(page, "History"),
  ];
  await walk(page, actions, [times]);
});
