"""A password reset and a two-user flow on Django's own admin and auth views."""

import sys

APP = """
    import os
    import sys

    import django
    from django.conf import settings
    from django.core.management import call_command

    APPS = ["admin", "auth", "contenttypes", "sessions", "messages"]
    settings.configure(
        DEBUG=True,
        SECRET_KEY="only-for-a-test",
        ROOT_URLCONF=__name__,
        STATIC_URL="static/",
        EMAIL_PORT=int(os.environ["INTENTLY_SMTP_PORT"]),
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        DATABASES={
            "default": {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": os.environ["INTENTLY_DATA"] + "/db",
            }
        },
        INSTALLED_APPS=[f"django.contrib.{app}" for app in (*APPS, "staticfiles")],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {
                    "context_processors": [
                        "django.template.context_processors.request",
                        "django.contrib.auth.context_processors.auth",
                        "django.contrib.messages.context_processors.messages",
                    ]
                },
            }
        ],
    )
    django.setup()

    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.urls import include, path

    urlpatterns = [path("admin/", admin.site.urls), path("", include("django.contrib.auth.urls"))]
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("ada", "ada@example.com", "the-old-one")
    call_command("runserver", sys.argv[1], "--noreload")
"""
LOGIN = """
    steps:
      - open: /admin/
      - fill: Username
        with: ada
      - fill: Password
        with: the-old-one
      - click: the Log in button
"""
RESET = """
    name: A reset from another browser ends the session in the first
    login: ada
    steps:
      - open: /admin/
      - expect: She is signed in
        text: Site administration
      - user: her phone
      - open: /password_reset/
      - fill: Email address
        with: ada@example.com
      - click: Reset my password
      - mail: the reset link
        to: ada@example.com
        subject: Password reset on *
      - click: the link
      - fill: New password
        with: ${unique}
      - fill: Confirm password
        with: ${unique}
      - click: Change my password
      - expect: It is set
        text: Your password has been set
      - user: ada
      - open: /admin/
      - expect: The old session is over
        url: /admin/login/
"""


def test_a_password_reset_in_one_browser_signs_out_another(play):
    play.project.write("site_.py", APP)
    play.project.test("_ada", LOGIN)
    play.project.test("reset", RESET)
    app = {"start": f"{sys.executable} site_.py $PORT", "ready": "/admin/login/"}
    play.settings = {"app": app, "logins": {"ada": "_ada.yaml"}}
    test = play.run()
    assert test.status == "passed", test.failure
    [mail] = test.attempts[0].sent
    assert (mail.url, test.attempts[0].steps[mail.step - 1].words) == (
        "ada@example.com",
        "Reset my password",
    )
