// Defaults, so they hold in whichever profile a task brings.
pref("app.donation.eoy.version.viewed", 999);
pref("datareporting.policy.dataSubmissionEnabled", false);
pref("mail.inappnotifications.enabled", false);
pref("mail.provider.suppress_dialog_on_startup", true);
pref("mail.rights.version", 1);
pref("mail.shell.checkDefaultClient", false);
pref("mailnews.start_page.enabled", false);
pref("mailnews.start_page_override.mstone", "ignore");
pref("toolkit.cosmeticAnimations.enabled", false);
